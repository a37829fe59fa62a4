files:
  metadata.yaml: b5b03b41b998f40706453c5042f977077b20ce8d6c1ee9378f0be5a75e9ffb6b
  survey.mcap: 08310a77eaa1dae708537bd2fa76b1a1a67074b77cf60ca997f2fd2bc9756cb7
settings:
  frame_rate: 0.7
  outputs:
  - survey
