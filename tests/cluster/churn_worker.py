"""A NumPy worker of a hub that trains until it is stopped, and prints a line of JSON for each step.

Each parameter's gradient depends on that parameter alone, so a test can replay a sample of them.
"""

import hashlib
import json
import logging
import sys
import time
from pathlib import Path

import numpy as np

import longgrain as lg

TENSORS, SAMPLES = 4, 128
LR, MOMENTUM = 0.05, 0.9


def first_values(places):
    return np.cos(places)


def gradient(values, places, step, rank):
    return values - (places * (rank + 3) + step * 7) % 11


def sampled_places(size):
    return np.arange(0, size, size // SAMPLES)


def say(**fields):
    print(json.dumps(fields | {"time": time.monotonic()}), flush=True)


class Events(logging.Handler):
    def emit(self, record):
        say(event=record.event, text=record.getMessage())


class MortalStore:
    """A folder of keys that is out of reach from the moment when it holds a file named `dead`."""

    def __init__(self, folder, rank):
        self._folder, self._draft = folder, folder / f"draft{rank}"

    def get(self, key):
        return path.read_bytes() if (path := self._path(key)).exists() else None

    def set(self, key, value):
        self._draft.write_bytes(value)
        self._draft.replace(self._path(key))

    def claim(self, key, value):
        self._draft.write_bytes(value)
        try:
            self._path(key).hardlink_to(self._draft)
        except FileExistsError:
            value = self.get(key)
        finally:
            self._draft.unlink()
        return value

    def _path(self, key):
        if (self._folder / "dead").exists():
            raise ConnectionError("the store's host is dead")
        return self._folder / key.replace("/", ".")


def train(folder, size, momentum, save_at=None, mortal_store=False, **options):
    folder, places = Path(folder), np.arange(size)
    values = first_values(places) + options["rank"]
    tensors, parts = np.split(values, TENSORS), np.split(places, TENSORS)
    store = MortalStore(folder, options["rank"]) if mortal_store else folder
    hub = lg.hub.Client(tensors, rendezvous=store, **options)
    rule, steps = lg.hub.SGD(LR, momentum=momentum), hub.status().steps

    def describe():
        digest = hashlib.sha256(values).hexdigest()
        return {"steps": steps, "digest": digest, "sample": values[sampled_places(size)].tolist()}

    try:
        while True:
            hub.begin(rule)
            for index in range(TENSORS):
                time.sleep(0.005)  # So that faults also fall between the pushes.
                hub.push(index, gradient(tensors[index], parts[index], steps, hub.rank))
            report = hub.step(rule)
            steps = report.steps
            if steps == save_at and hub.rank == 0:
                hub.save(folder / "checkpoint")
            workers = [member for member in hub.status().members if member.worker]
            members = {member.rank: (member.rack, member.share) for member in workers}
            say(**describe(), ranks=sorted(report.ranks), members=members)
    except lg.hub.PeerError as error:
        say(**describe(), error=str(error))


if __name__ == "__main__":
    logging.getLogger("longgrain.hub").addHandler(Events())
    logging.getLogger("longgrain.hub").setLevel(logging.INFO)
    train(**json.loads(sys.argv[1]))
