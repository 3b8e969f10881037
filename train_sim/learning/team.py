"""Who shares the work: this machine's cores, and the other processes that `torchrun` has started.

Each process draws its own scenes, and all average their gradients, so all keep the same networks.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from appliance.kernels import CORES

T = TypeVar("T")


class Team:
    def __init__(self, levels: Iterable[str]) -> None:
        torch.set_num_threads(1)  # these networks are too small to share among cores
        torch.backends.cudnn.deterministic = True
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.device = torch.device("cpu")
        if torch.cuda.is_available():
            self.device = torch.device(
                "cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
            )
        self._pool = ThreadPoolExecutor(-(-CORES // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))
        if self.size > 1:
            # Levels learn side by side, so each has its own channel. NCCL's could deadlock each other.
            distributed.init_process_group("gloo")
            self._channels: dict[str, Any] = {level: distributed.new_group() for level in levels}

    def __enter__(self) -> "Team":
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        if self.size > 1:
            distributed.destroy_process_group()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def map(self, work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        """On this process's cores. The results keep their order, whichever ends first."""
        return list(self._pool.map(work, *arguments))

    def leaders(self, find: Callable[[], T]) -> T:
        """What the first process finds, in all of them."""
        found: list[Any] = [find() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(found)
        return found[0]

    def pooled(self, own: list[T]) -> list[T]:
        lists = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(lists, own)
        return [item for each in lists for item in each]

    def in_step(self, level: str, batches: Iterator[T]) -> Iterator[T]:
        """For as long as every process has one."""
        while True:
            batch = next(batches, None)
            all_have = torch.tensor(int(batch is not None))
            if self.size > 1:
                distributed.all_reduce(all_have, distributed.ReduceOp.MIN, self._channels[level])
            if batch is None or not all_have:
                return
            yield batch

    def average_gradients(self, level: str, network: nn.Module) -> None:
        if self.size > 1:
            gradients = [each.grad for each in network.parameters() if each.grad is not None]
            total = nn.utils.parameters_to_vector(gradients)
            distributed.all_reduce(total, group=self._channels[level])
            nn.utils.vector_to_parameters(total / self.size, gradients)
