import sys

from ccswitch_io.cli.main import main

sys.exit(main())
