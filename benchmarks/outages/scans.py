"""How often a scan names the faulty service and lands on the cause, and how often it stays quiet.

    python benchmarks/outages/scans.py SET... [--models FOLDER] [--every N] [--misses]

A set is a folder of cases, as docs/lab.md describes them. With --models, a set is scanned with the model FOLDER/SET if
there is one: folds.py writes those, each fitted without its set.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import logscope


def suspects_in(incidents) -> list[str]:
    return list(dict.fromkeys(suspect.name for incident in incidents for suspect in incident.suspects))


def judge(truth: dict, incidents) -> dict[str, bool]:
    is_raised = any(incident.severity != "low" for incident in incidents)
    if truth["fault"] is None:
        return {"quiet": not is_raised, "none high": all(incident.severity != "high" for incident in incidents)}
    names, right = suspects_in(incidents), {truth["service"], *truth.get("also", ())}
    results = {"first": bool(right & {*names[:1]}), "top three": bool(right & {*names[:3]}), "raised": is_raised}
    if truth.get("lines"):
        tops = [(Path(top.source).name, top.line) for top in incidents[:1]]
        results["line"] = any(name == file and a <= line <= b for name, line in tops for file, a, b in truth["lines"])
    return results


def real_highs(truth: dict, incidents) -> list[bool]:
    """For each high incident, whether it lasts into the fault."""
    highs = [incident for incident in incidents if incident.severity == "high"]
    began = truth.get("injected_at") or ""
    return [bool(truth["fault"]) and (not each.end or each.end.isoformat()[:19] >= began[:19]) for each in highs]


def options_for(folder: Path, models: Path | None) -> dict:
    return {"model": str(models / folder.name)} if models and (models / folder.name).exists() else {}


def cases_of(folder: Path, every: int) -> list[tuple[Path, dict]]:
    return [(path.parent, json.loads(path.read_text())) for path in sorted(folder.glob("*/truth.json"))[::every]]


def print_figures(name: str, samples: dict[str, list[bool]]) -> None:
    shares = (
        f"{figure} {sum(own) / len(own):.2f} ({sum(own)}/{len(own)})" for figure, own in sorted(samples.items()) if own
    )
    print(f"{name:11}", "  ".join(shares), flush=True)


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--models", type=Path, metavar="FOLDER")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only each Nth case")
    parser.add_argument("--misses", action="store_true", help="list them")
    return parser.parse_args()


def main() -> None:
    arguments, total = parse_arguments(__doc__), defaultdict(list)
    for folder in arguments.sets:
        samples, options = defaultdict(list), options_for(folder, arguments.models)
        for case, truth in cases_of(folder, arguments.every):
            found = logscope.scan(
                case / "logs", baseline=next(case.glob("baseline"), None), timezone="UTC", **options
            ).incidents
            results = judge(truth, found)
            for figure, holds in (
                *results.items(),
                *(("highs that are real", each) for each in real_highs(truth, found)),
            ):
                samples[figure].append(holds)
                total[figure].append(holds)
            if arguments.misses and (missed := [figure for figure, holds in results.items() if not holds]):
                tops = [f"{top.score:.2f} {Path(top.source).name}:{top.line} {top.title[:70]}" for top in found[:1]]
                print(f"  {case.name} {missed} {truth.get('service')} {suspects_in(found)[:3]} {tops}")
        print_figures(folder.name, samples)
    print_figures("all", total)


if __name__ == "__main__":
    main()
