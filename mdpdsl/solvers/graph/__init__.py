"""What a model's graph decides without arithmetic: paths, components and end components."""
