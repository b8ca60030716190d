# A workflow that gives its job a wavepool server. Set the repository variable WAVEPOOL_IMAGE to where you pushed the
# image, and list wavepool among your project's test dependencies.
name: GPU tests
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    services:
      wavepool:
        image: ${{ vars.WAVEPOOL_IMAGE }}
        env:
          WAVEPOOL_INSECURE: "true" # only this job can reach it
        ports: ["127.0.0.1:7470:7470"]
        options: --read-only --cap-drop ALL
    env:
      WAVEPOOL_URL: 127.0.0.1:7470
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ".[test]"
      - run: pytest
