# TF Serving for a CADAN export. See serving.md.
#
#   CADAN_MODEL=$PWD/demo/model docker compose -f docs/compose.yaml up

x-server: &server
  image: tensorflow/serving:2.20.0
  environment:
    MODEL_NAME: cadan
  volumes:
    - ${CADAN_MODEL:?the absolute path of the folder that cadan export wrote}:/models/cadan:ro
  restart: unless-stopped

services:
  # Every signature. Batching is off, so a bad photo fails only the request that it came in.
  cadan:
    <<: *server
    command:
      - --xla_cpu_compilation_enabled=true # An export made with --xla does not load without it.
    ports:
      - 127.0.0.1:8501:8501

  # With `--profile batching`: a second server, to be sent `text` and `features` requests only.
  # The version's batching.config must not turn on enable_large_batch_splitting: see serving.md.
  cadan-batching:
    <<: *server
    profiles: [batching]
    command:
      - --xla_cpu_compilation_enabled=true
      - --enable_batching=true
      - --batching_parameters_file=/models/cadan/${CADAN_VERSION:-1}/assets.extra/batching.config
    ports:
      - 127.0.0.1:8502:8501
