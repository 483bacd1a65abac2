"""A member that serves chunks and computes no gradients."""

from collections.abc import Sequence

from longgrain import _core
from longgrain._checks import real
from longgrain.hub._checks import require_hub
from longgrain.hub._membership import MemberOptions, Membership, exclusive, start_seconds
from longgrain.hub._rendezvous import Rendezvous
from longgrain.hub._reports import Status, status_report

_LONGEST_WAIT = 3600.0


class Server:
    """A dedicated server, which sums and updates chunks and computes no gradients.

    Making it waits until the job starts, or joins it if it runs. It then serves on its own threads.
    The options are those of `Client`, and it learns the rest from the workers. By default it pins
    its threads to cores. Events are logged from within `wait`.
    """

    def __init__(
        self,
        *,
        rendezvous: Rendezvous = None,
        job: str | None = None,
        secret: str | bytes | None = None,
        start_timeout: float = 300,
        interfaces: str | Sequence[str] | None = None,
        host: str | None = None,
        rack: int | None = None,
        threads: int | None = None,
        pin: bool | None = None,
    ) -> None:
        require_hub()
        seconds = start_seconds(start_timeout, None)
        options = MemberOptions(job, secret, interfaces, host, rack, threads, pin, seconds)
        self._membership: Membership[_core.HubServer] = Membership(self, "server")
        self._membership.enter(options.meet(rendezvous), _core.HubServer)

    @exclusive
    def wait(self, seconds: float | None = None) -> bool:
        """Says whether the job has ended in that time, as it does when its last worker leaves.

        Raises:
            PeerError: This server cannot go on.
        """
        left = float("inf") if seconds is None else real(seconds, "seconds")
        if not left >= 0:
            raise ValueError(f"seconds is {seconds}, but must be at least 0")
        core = self._membership.core
        while not (ended := core.wait(min(left, _LONGEST_WAIT))) and left > _LONGEST_WAIT:
            left -= _LONGEST_WAIT
        return ended

    @exclusive
    def status(self) -> Status:
        """The job's steps and members, and this server's traffic."""
        return status_report(self._membership.core.status())

    def close(self) -> None:
        """Hands this server's chunks over and leaves, as it also does when Python exits."""
        self._membership.close()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
