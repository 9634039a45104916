"""The default rule: whether threads differ by more than their own noise."""
