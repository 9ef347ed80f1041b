"""A user's program, after docs/running.md in the release. It writes down what it saw."""

import json
import os
from pathlib import Path

from distributed import Client

import vizdask


def work(number):
    return number**2, os.environ["VIZDASK_STAGE"]


def main():
    seen = {"plan": vizdask.plan("commands.yaml", partition="od_b6000")}

    result = vizdask.run("good.yaml", max_nodes=2, interface="lo")
    assert isinstance(result, vizdask.Result)
    seen["good"] = [result.state, result.exit_code, str(result.output), list(result.failures)]
    result = vizdask.run("failing.yaml", interface="lo")
    seen["failing"] = [result.state, result.exit_code, [str(line) for line in result.failures]]

    try:
        vizdask.run("misspelt.yaml", interface="lo")
    except vizdask.VizdaskError as error:
        seen["misspelt"] = [isinstance(error, vizdask.InputError), str(error)]

    options = {"memory": "1GB", "profiles": None, "max_nodes": 1, "interface": "lo"}
    with vizdask.cluster("local", stage="heavy", **options) as cluster, Client(cluster) as client:
        seen["results"] = client.gather(client.map(work, range(4)))
    Path("seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main()
