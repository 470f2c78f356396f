"""Short LLVM code for the arrays inside records, whose shapes are known when compiling.

numba's general code for them is a third of all that LLVM has to read, and then to remove.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.np.arrayobj import load_item, store_item


class _Lower(Lower):
    def lower_expr(self, kind: Any, expression: Any) -> Any:
        record = self.typeof(expression.value.name) if expression.op == "getattr" else None
        if not (isinstance(record, types.Record) and isinstance(kind, types.NestedArray)):
            return super().lower_expr(kind, expression)
        model = self.context.data_model_manager[kind]
        known: dict[str, Any] = {"nitems": kind.nitems, "itemsize": kind.size // kind.nitems}
        known |= {"shape": kind.shape, "strides": kind.strides}
        array = model.get_value_type()([known.get(name) for name in model._fields])
        element, offset = self.context.get_data_type(kind.dtype), record.offset(expression.attr)
        start = self.loadvar(expression.value.name)
        data = cgutils.get_record_member(self.builder, start, offset, element)
        return model.set(self.builder, array, data, "data")

    def _address(self, array: Any, index: Any) -> Any:
        """Of one element of such an array. None for any other array, or kind of index."""
        kind, given, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        is_tuple = isinstance(given, types.BaseTuple)
        axes = list(given) if is_tuple else [given]
        if self.context.enable_boundscheck or not isinstance(kind, types.NestedArray):
            return None
        if len(axes) != kind.ndim or not all(isinstance(axis, types.Integer) for axis in axes):
            return None
        value, offset = self.loadvar(index.name), None
        places = cgutils.unpack_tuple(builder, value) if is_tuple else [value]
        for place, axis, size in zip(places, axes, map(cgutils.intp_t, kind.shape), strict=True):
            place = self.context.cast(builder, place, types.unliteral(axis), types.intp)
            if axis.signed:
                is_from_end = builder.icmp_signed("<", place, cgutils.intp_t(0))
                place = builder.select(is_from_end, builder.add(place, size), place)
            offset = place if offset is None else builder.add(builder.mul(offset, size), place)
        data = self.context.data_model_manager[kind].get(builder, self.loadvar(array.name), "data")
        return builder.gep(data, [offset])

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, call: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_getitem(kind, expression, array, index, call)
        value = load_item(self.context, self.builder, self.typeof(array.name), address)
        return self.context.cast(self.builder, value, call.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, call: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_setitem(array, index, value, call)
        kind, given = self.typeof(array.name), self.typeof(value.name)
        element = self.context.cast(self.builder, self.loadvar(value.name), given, kind.dtype)
        return store_item(self.context, self.builder, kind, element, address)


@register_pass(mutates_CFG=True, analysis_only=False)
class ShortLowering(NativeLowering):
    _name = "trio_env_lowering"
    lowering_class = _Lower
