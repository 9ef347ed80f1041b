# Every field, at every step, on `mid`.
case: runs/baseline
