"""What has been added to the service since its first release, by the names in `GetServer`."""

FEATURES: dict[str, str] = {
    # Each name has the words that finish "the server does not support ...".
    "get_server": "saying what it is",
    "measurements": "objectives and constraints with names",
    "predictions": "predictions",
    "export": "writing tables",
    "front": "several objectives and their front",
    "residuals": "residuals",
    "guesses": "parameters with a guess",
    "sources": "saying where added results came from",
    "steps": "evaluations with steps",
    "fidelities": "a fidelity",
    "pins": "pinned parameters",
    "related": "results of related runs",
    "changes": "changing a run in place",
    "corrected_details": "correcting a result's point, message or side outputs",
    "advice": "giving advice outside the dashboard",
}
