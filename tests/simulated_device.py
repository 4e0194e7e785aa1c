"""A second device for machines without a GPU. It computes on the CPU, but enforces the rules of a CUDA device.

Its tensors report torch's `meta` device type, which every build has, and wrap a CPU tensor with their values.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
SIMULATED_DEVICE = torch.device("meta")
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_INDEXING_OPERATORS = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
"""CUDA accepts indices on the host."""
_SYNCHRONIZING_OPERATORS = {aten._local_scalar_dense, aten.nonzero, aten.equal, aten.masked_select, aten.bincount}


class SimulatedTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        with torch.inference_mode(False):  # A view must be able to share the version counter of its base.
            tensor = cls._make_wrapper_subclass(
                cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device=SIMULATED_DEVICE
            )
        tensor.cpu_values = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), keywords=None):
        raise RuntimeError(f"{operator} was called outside `simulate_device`")

    def __deepcopy__(self, memo):
        clone = self.detach().clone()
        return torch.nn.Parameter(clone, self.requires_grad) if isinstance(self, torch.nn.Parameter) else clone

    def numpy(self, force=False):
        if not force:
            raise TypeError("Cannot convert a tensor on the simulated device to NumPy")
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.cpu().tolist()


class DeviceSimulator(TorchDispatchMode):
    """Runs each operator on the wrapped values, and records those that make the host wait for the device."""

    def __init__(self):
        super().__init__()
        self.host_reads = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        keywords = dict(keywords or {})
        tensors = [leaf for leaf in tree_leaves((arguments, keywords)) if isinstance(leaf, torch.Tensor)]
        device_tensors = {id(tensor.cpu_values): tensor for tensor in tensors if isinstance(tensor, SimulatedTensor)}
        output_device = keywords.get("device")
        is_output_on_device = output_device == SIMULATED_DEVICE if output_device else bool(device_tensors)
        if not (device_tensors or is_output_on_device):
            return operator(*arguments, **keywords)

        if operator.has_kernel_for_dispatch_key(_COMPOSITE):  # Only inference mode passes these on whole.
            with self:
                return operator._op_dk(_COMPOSITE, *arguments, **keywords)

        name = operator.overloadpacket
        _check_same_device(name, tensors)
        is_copy_to_host = not (isinstance(tensors[0], SimulatedTensor) if name == aten.copy_ else is_output_on_device)
        is_mask_indexing = name == aten.index and any(tensor.dtype == torch.bool for tensor in tensors[1:])
        if is_copy_to_host or is_mask_indexing or name in _SYNCHRONIZING_OPERATORS:
            self.host_reads.append(str(operator))

        if output_device:
            keywords["device"] = torch.device("cpu")
        arguments, keywords = tree_map_only(SimulatedTensor, lambda tensor: tensor.cpu_values, (arguments, keywords))
        outputs = operator(*arguments, **keywords)
        if is_copy_to_host:
            return outputs

        def wrap_output(values):
            is_in_place = id(values) in device_tensors and operator._schema.is_mutable
            return device_tensors[id(values)] if is_in_place else SimulatedTensor(values)

        return tree_map_only(torch.Tensor, wrap_output, outputs)


def _check_same_device(name, tensors):
    if name in (aten.copy_, aten._to_copy):
        return
    if name in _INDEXING_OPERATORS and isinstance(tensors[0], SimulatedTensor):
        return
    if any(not isinstance(tensor, SimulatedTensor) and tensor.dim() > 0 for tensor in tensors):
        raise RuntimeError(f"{name}: expected all tensors to be on the same device")


class _ConstructorSimulator(TorchFunctionMode):
    """`torch.tensor` moves its values to the device without a call to the dispatcher."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords = keywords or {}
        if function in (torch.tensor, torch.as_tensor) and keywords.get("device") == SIMULATED_DEVICE:
            return function(*arguments, **keywords | {"device": None}).to(SIMULATED_DEVICE)
        return function(*arguments, **keywords)


@contextmanager
def simulate_device():
    """Make `SIMULATED_DEVICE` usable inside the block, and yield its `DeviceSimulator`."""
    with _ConstructorSimulator(), DeviceSimulator() as simulator:
        yield simulator
