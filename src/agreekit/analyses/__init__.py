"""The public analyses, which put the layers below together."""
