"""Our messages over torch.distributed, with a deadline on every wait and a name for every fault."""
