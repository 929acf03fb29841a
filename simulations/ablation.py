"""What each rule is worth: ccswitch with one of them switched off, by a figure that it goes by."""

from ccswitch_core.policy import Policy
from ccswitch_core.tuning import Tuning

_NEVER = 10**12

ABLATIONS = {
    "outlasting": Policy(tuning=Tuning(outlast_pct=0)),
    "payback": Policy(tuning=Tuning(payback=0)),
    "slack": Policy(tuning=Tuning(day_of_slack_bp=0)),
    "staying": Policy(tuning=Tuning(stay_ms=1)),
    "cold-cache": Policy(tuning=Tuning(afresh_gain_bp=_NEVER)),
    "learning": Policy(tuning=Tuning(meter_settles_ms=_NEVER)),
    "swarms": Policy(tuning=Tuning(swarm_size=_NEVER)),
    "grace-for-each-subagent": Policy(tuning=Tuning(most_graces=1)),
    "large-contexts": Policy(tuning=Tuning(large_gap_ms=0)),
    "fewer-probes": Policy(tuning=Tuning(settled_ms=_NEVER, dormant_ms=_NEVER)),
    "parking": Policy(park=False),
}
