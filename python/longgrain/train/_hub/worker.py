"""One worker's part in a job: how it enters, and how it takes a step in either mode."""

from collections.abc import Callable
from typing import Any

import torch

from longgrain._distributed.errors import log
from longgrain._distributed.world import plain_tensors, require_same
from longgrain.hub import Client
from longgrain.train import _fused
from longgrain.train._hub import scaling, servers
from longgrain.train._hub.progress import Content, Progress
from longgrain.train._hub.sender import Sender
from longgrain.train._hub.sums import Sums
from longgrain.train._hub.tensors import Tensors
from longgrain.train._hub.together import everyones
from longgrain.train._plain import decode, encode
from longgrain.train._replica import Replica


class Worker:
    def __init__(
        self,
        replica: Replica,
        options: dict[str, Any],
        *,
        max_grad_norm: float | None,
        sum_only: bool,
        overlap: bool,
    ) -> None:
        self._optimizer, self._max_grad_norm = replica.optimizer, max_grad_norm
        self._has_backups = bool(options.get("backup_workers"))
        self.tensors = tensors = Tensors(replica)
        reason = "sum_only=True" if sum_only else self._reason_to_sum()
        if reason:
            self._refuse_backups(reason)
        self.progress = progress = Progress(replica, tensors, bool(reason))
        self._changed_at: int | None = None  # The last step before which the user set parameters.
        self._evaluations = 0  # Of the closure, in this step.
        self._facts = progress.outline() | {"max_grad_norm": str(max_grad_norm)}
        arguments = tensors.client_arguments(only_shapes=bool(reason))
        self.client = client = Client(**arguments, snapshot=self._snapshot, **options)
        try:
            self.watch = servers.Watch(self._optimizer, tensors)
            self._enter()
        except BaseException:
            client.close()
            raise
        # The others wait in a step for it, so it can take part in nothing else until then.
        self.arriving = client.joined_late
        self.sender = Sender(client, tensors, self._ending, overlap)
        self._sums = Sums(client, self._optimizer, tensors, self.sender)

    def step(self, wrapper: torch.optim.Optimizer, closure: Callable[[], Any] | None) -> Any:
        progress, scaler, loss = self.progress, scaling.calling_scaler(wrapper), None
        if closure is not None and not progress.sum_only:
            with torch.enable_grad():
                loss, closure = closure(), None
        self.tensors.require_same_layout()
        if self.arriving and self.watch.parameters_changed():
            raise RuntimeError(
                "this worker joined a running job, and then its parameters were changed: set them "
                "before making the Hub, or only `if not optimizer.joined_late`"
            )
        if closure is None:
            self.sender.check()
        if not progress.sum_only:
            self._choose_mode(scaler)
        steps = progress.steps + 1
        if not progress.sum_only:
            steps = self._step_on_servers()
        elif closure is not None:
            loss = self._step_with(closure)
        elif self._average(wrapper, scaler):
            self._optimizer.step()
        progress.note_step(steps)
        self.arriving = False
        return loss

    def settle(self) -> None:
        """Hands the servers what the user has changed. Collective, if there is any."""
        if not self.progress.sum_only and self._unsettled():
            self.sender.take_back()
            steps = self.progress.steps
            servers.upload(self.client, self._optimizer, self.tensors, self.watch, steps)

    def state_dict(self) -> Any:
        if self.progress.sum_only or self.watch.state_is_here():
            return self._optimizer.state_dict()
        self._fetch_state()
        try:
            return self._optimizer.state_dict()
        finally:
            self.watch.forget_state()

    def _snapshot(self) -> bytes:
        """A fault here must stop the newcomer, and not the job."""
        progress = self.progress
        try:
            if self._evaluations:
                raise ValueError("its optimizer is between two calls of a closure")
            notes = {"facts": self._facts, "changed_at": self._changed_at}
            extra = decode(progress.extra, "extra")
            return encode(
                notes | {"shared": progress.shared(), "own": progress.own(), "extra": extra}
            )
        except Exception as error:
            return encode({"error": str(error)})

    def _enter(self) -> None:
        client, progress = self.client, self.progress
        if not client.joined_late:
            facts = everyones(client, lambda: self._facts)
            require_same(tuple(facts), list(facts.values()))
        given: Content = decode(client.take_snapshot(), "the eldest worker's snapshot")
        if "error" in given:
            raise ValueError(f"the eldest worker cannot hand over its state: {given['error']}")
        require_same((client.status().members[0].rank, client.rank), [given["facts"], self._facts])
        progress.apply(given["shared"], given["own"])
        progress.sum_only, progress.extra = given["shared"]["sum_only"], encode(given["extra"])
        self._changed_at = given["changed_at"]
        if not progress.sum_only:
            progress.steps = client.status().steps
            if not any(self._optimizer.state.values()):
                self.watch.forget_state()
        self.watch.accept_parameters()

    def _reason_to_sum(self) -> str | None:
        if self._max_grad_norm is not None:
            return "max_grad_norm"
        if _fused.rules_of(self._optimizer) is None:
            return f"this {type(self._optimizer).__name__}, which servers cannot run,"
        if not self.tensors.have_one_dtype():
            return "a model that is not all float32 or all float64"
        return None

    def _refuse_backups(self, reason: str) -> None:
        if self._has_backups:
            raise ValueError(
                f"{reason} needs sum-only mode, in which no worker may miss a step: "
                "backup_workers must be 0"
            )

    def _unsettled(self) -> bool:
        return self.watch.parameters_changed() or self.watch.state_is_here()

    def _ending(self) -> Any:
        if self.progress.scaler_state is not None:  # The gradients have yet to get the job's scale.
            return None
        if self.progress.sum_only:
            return "mean"
        return None if self._unsettled() else _fused.rules_of(self._optimizer)

    def _choose_mode(self, scaler: torch.amp.GradScaler | None) -> None:
        reason = self._reason_to_sum() if scaler is None else "a GradScaler"
        if self.watch.parameters_changed():
            if self._changed_at == self.progress.steps - 1 and not self._has_backups:
                reason = reason or "changing the parameters in every step"
            self._changed_at = self.progress.steps
        if reason:
            self._refuse_backups(reason)
            log.info("%s needs sum-only mode: each worker now runs the optimizer", reason)
            self.sender.take_back()
            if not self.watch.state_is_here():
                self._fetch_state()
            self.progress.sum_only = True

    def _fetch_state(self) -> None:
        self.sender.take_back()
        rows = self.client.state().tensors
        self._optimizer.state.clear()
        servers.fill_state(self._optimizer, self.tensors, rows)

    def _step_on_servers(self) -> int:
        if self.arriving:
            self.watch.forget_state()  # What its script loaded at the start is out of date.
        self.settle()
        rules = _fused.rules_of(self._optimizer) or []
        self.sender.finish(rules)
        report = self.client.step(rules)
        self.watch.accept_update()
        return report.steps

    def _step_with(self, closure: Callable[[], Any]) -> Any:
        def evaluate() -> Any:
            with torch.enable_grad():
                loss = closure()
            self.sender.check()
            self._average()
            self._evaluations += 1
            return self._sums.mean_loss(loss)

        try:
            return self._optimizer.step(evaluate)
        finally:
            self._evaluations = 0

    def _average(self, wrapper: Any = None, scaler: torch.amp.GradScaler | None = None) -> bool:
        """Makes the gradients the job's, unscaled and clipped. Returns whether to step."""
        progress, parameters = self.progress, self.tensors.parameters
        with plain_tensors():
            if scaler is None:
                self._sums.average()
            else:
                carried = 1.0 if wrapper.grad_scale is None else scaler.get_scale()
                if progress.scaler_state is not None:
                    scaler.load_state_dict(progress.scaler_state)
                progress.scaler, scale = scaler, scaler.get_scale()
                if not scaling.unscale(scaler, wrapper, self._sums.average(scale, scale / carried)):
                    return False
            if self._max_grad_norm is not None:
                torch.nn.utils.clip_grad_norm_(parameters, self._max_grad_norm)
            if isinstance(self._optimizer, torch.optim.SparseAdam):
                for parameter in parameters:
                    if parameter.grad is not None:
                        parameter.grad = parameter.grad.to_sparse(1)
        return True
