files:
  metadata.yaml: 55f0fa973bdf30733b8452d232727601085135c68457ae2437f989d314c73c4c
  run.mcap: b5f350ef414eab93dd44db8928b553390c4615de39201542fa376d95dfbe0dfd
settings:
  outputs:
  - run
  run_seconds: 70.0
