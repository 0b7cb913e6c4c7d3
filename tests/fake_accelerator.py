"""A pretend accelerator: it computes on the CPU, but objects wherever a real one would.

It catches tensors left on the wrong device, and double precision, which MPS lacks. It says
nothing about which kernels a real device has.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_flatten, tree_map

DEVICE = torch.device("xpu")
_CPU = torch.device("cpu")


def remote(value):
    return getattr(value, "_remote", False)


class FakeAccelerator(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name, owner = function.__name__, getattr(function, "__self__", None)
        leaves = tree_flatten((args, kwargs))[0]
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        there = any(map(remote, tensors))
        if owner is torch.Tensor.device:
            return DEVICE if there else _CPU
        if name == "__set__":
            args[0]._remote = remote(args[1]) or remote(args[0])
            return function(*args)
        if name == "_parse_to":
            return function(*args, **kwargs)
        if name == "numpy" and there:
            raise TypeError("numpy() of a tensor on the accelerator")
        if name in ("__getitem__", "__setitem__") and remote(args[0]):
            tensors = [args[0], *(value for value in args[2:] if torch.is_tensor(value))]
        if there and name not in ("to", "copy_", "_has_compatible_shallow_copy_type"):
            strays = [tensor for tensor in tensors if not remote(tensor) and tensor.dim()]
            assert not strays, f"{name} mixes devices"

        devices = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        moving = bool(devices) or name == "cpu"
        there = DEVICE in devices if moving else there
        args, kwargs = tree_map(
            lambda x: _CPU if isinstance(x, torch.device) else x, (args, kwargs)
        )
        result = function(*args, **kwargs)
        if moving and tensors and result is tensors[0] and remote(result) != there:
            result = result.clone()
        for tensor in tree_flatten(result)[0]:
            if isinstance(tensor, torch.Tensor):
                assert not (there and tensor.dtype == torch.float64), f"{name} makes doubles"
                tensor._remote = there
        return result
