# A job with a wavepool server beside it. Set the CI/CD variable WAVEPOOL_IMAGE to where you pushed the image, and list
# wavepool among your project's test dependencies.
gpu-tests:
  image: python:3.11
  services:
    - name: $WAVEPOOL_IMAGE
      alias: wavepool
      command: [serve, --insecure]
  variables:
    FF_NETWORK_PER_BUILD: "true" # so that only this job can reach it
    WAVEPOOL_URL: wavepool:7470
  script:
    - pip install ".[test]"
    - pytest
