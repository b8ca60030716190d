"""Findings in SARIF 2.1.0, which CI services show beside the code."""

import json
import urllib.parse
from collections.abc import Iterable
from pathlib import Path

from wavepool.errors import Hazard

Result = dict[str, object]


def result(hazard: Hazard) -> Result:
    location: dict[str, object] = _place(*hazard.sources[0]) if hazard.sources else {}
    if hazard.kernel:
        location["logicalLocations"] = [{"fullyQualifiedName": hazard.kernel, "kind": "function"}]
    related = [("the other instruction", each) for each in hazard.sources[1:]]
    related += [("inlined from here", each) for each in hazard.calls]
    return {
        "ruleId": hazard.kind,
        "level": "error",
        "message": {"text": str(hazard).replace("{", "{{").replace("}", "}}")},  # or they would be placeholders
        "locations": [location] if location else [],
        "relatedLocations": [
            {"id": number, "message": {"text": words}, **_place(*place)}
            for number, (words, place) in enumerate(related)
        ],
    }


def log(results: Iterable[Result]) -> str:
    results = list(results)
    rules = [{"id": kind} for kind in sorted({str(each["ruleId"]) for each in results})]
    run = {"tool": {"driver": {"name": "wavepool", "rules": rules}}, "results": results}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _place(file: str, line: int) -> dict[str, object]:
    """Services match files by their paths in the checkout, so those below the working folder are relative to it."""
    path = Path(file).absolute()
    inside = path.is_relative_to(Path.cwd())
    uri = urllib.parse.quote(path.relative_to(Path.cwd()).as_posix()) if inside else path.as_uri()
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}
