"""The default model: two posterior samplers, pooled. docs/default-model.md describes the method."""
