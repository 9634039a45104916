"""Whether a function's signature says that it allocates for its caller, as `xmalloc` or a constructor does."""

from hpcsift.recording.symbols.entries import Entry, declaration_of, referred, value_of, with_origins

_QUALIFIERS = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type", "DW_TAG_restrict_type")
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_OBJECTS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type", "DW_TAG_array_type")
# Fortran's allocatable and pointer arrays have one of these.
_DYNAMIC_ARRAY = ("DW_AT_allocated", "DW_AT_associated")


def hands_out_memory(function: Entry) -> bool:
    """Whether it returns a pointer or an object, is a constructor, or has a parameter that can receive a pointer."""
    if _is_constructor(function):
        return True
    for origin in with_origins(function):
        result = _type_of(origin)
        if result is not None and result.tag in (*_POINTERS, *_OBJECTS):
            return True
        parameters = [child for child in origin.iter_children() if child.tag == "DW_TAG_formal_parameter"]
        if any(_can_receive_memory(parameter) for parameter in parameters):
            return True
    return False


def _type_of(entry: Entry) -> Entry | None:
    """Without typedefs and qualifiers. It is None for void."""
    found = referred(entry, "DW_AT_type")
    while found is not None and found.tag in _QUALIFIERS:
        found = referred(found, "DW_AT_type")
    return found


def _can_receive_memory(parameter: Entry) -> bool:
    found = _type_of(parameter)
    if found is not None and found.tag in _POINTERS:
        found = _type_of(found)
        if found is not None and found.tag == "DW_TAG_pointer_type":
            return True
    return found is not None and any(attribute in found.attributes for attribute in _DYNAMIC_ARRAY)


def _is_constructor(function: Entry) -> bool:
    declaration = declaration_of(function)
    parent = declaration.get_parent()
    if parent is None or parent.tag not in _OBJECTS:
        return False
    name = _name_without_template_arguments(declaration)
    return bool(name) and name == _name_without_template_arguments(parent)


def _name_without_template_arguments(entry: Entry) -> bytes:
    name: bytes = value_of(entry, "DW_AT_name") or b""
    return name.partition(b"<")[0]
