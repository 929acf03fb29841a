"""`ccswitch doctor`. It only reads, and each check that is not `ok` names its fix."""
