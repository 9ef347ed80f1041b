# Commands need no case. The profiles are planned with this one, since it has both stages.
variables:
  light: {}
  large: {stage: heavy}
views:
  stats: {command: [sh, -c, "true"]}
