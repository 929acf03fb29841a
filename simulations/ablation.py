"""What each rule is worth: ccswitch with one of them switched off, by a figure that it goes by."""

from ccswitch_core.policy import Policy
from ccswitch_core.tuning import Tuning

_NEVER = 10**12

ABLATIONS = {
    "outlasting": Policy(tuning=Tuning(outlast_pct=0)),
    "payback": Policy(tuning=Tuning(payback=0)),
    "reserve-near-reset": Policy(tuning=Tuning(full_reserve_ms=0)),
    "learning": Policy(tuning=Tuning(meter_settles_ms=_NEVER)),
    "bursts": Policy(tuning=Tuning(burst_bp_per_hour=_NEVER)),
    "swarms": Policy(tuning=Tuning(swarm_size=_NEVER)),
    "early-move": Policy(tuning=Tuning(early_move_ms=0)),
    "grace-for-each-subagent": Policy(tuning=Tuning(most_graces=1)),
    "large-contexts": Policy(tuning=Tuning(large_gap_ms=0)),
    "fewer-probes": Policy(tuning=Tuning(settled_ms=_NEVER, dormant_ms=_NEVER)),
    "parking": Policy(park=False),
}
