"""The inverse problem `target = sample(blur(scene)) + noise`: its grids, operator and data step."""
