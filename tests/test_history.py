"""Which records the history keeps."""

import datetime
import os

import pytest

from kubectl_safelabel import history


def plant(count, days_ago, size=2):
    when = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days_ago)
    history.folder().mkdir(parents=True, exist_ok=True)
    paths = [history.folder() / f"{when:%Y%m%dT%H%M%S}.{n:06}Z-{n:08x}.json" for n in range(count)]
    for path in paths:
        path.touch()
        os.truncate(path, size)
    return paths


@pytest.mark.parametrize(("recent", "kept_of_old"), [(150, 0), (100, 0), (70, 30), (0, 100)])
def test_a_record_is_kept_for_30_days_or_while_it_is_among_the_newest_100(recent, kept_of_old):
    old, new = plant(120, 30.1), plant(recent, 29.9)
    history.prune()
    assert list(history.newest_first()) == [*new[::-1], *old[::-1][:kept_of_old]]


@pytest.mark.parametrize(
    ("count", "size", "kept"), [(300, 2**20, 256), (300, 2**23, 100), (1500, 2**18, 1024)]
)
def test_the_oldest_go_when_the_folder_is_too_large(count, size, kept):
    records = plant(count, 1, size)
    history.prune()
    assert list(history.newest_first()) == records[::-1][:kept]


def test_other_files_are_left_alone():
    plant(101, 40)
    (other := history.folder() / "20000101T000000Z-notes.txt").touch()
    history.prune()
    assert other.exists()
