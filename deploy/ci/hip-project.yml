# A GitHub Actions workflow that builds a CMake project with ROCm and runs its tests with no GPU. Any image with ROCm
# and Python 3.11 will do. Set the repository variable WAVEPOOL_PACKAGE to where pip finds wavepool.
name: HIP tests
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      HIP_PLATFORM: amd
      # hipcc would ask the machine which GPU to build for. wavepool becomes whichever one a program was built for.
      HCC_AMDGPU_TARGET: gfx90a
    steps:
      - uses: actions/checkout@v4
      - name: Install
        env:
          PACKAGE: ${{ vars.WAVEPOOL_PACKAGE }}
        run: |
          apt-get update
          apt-get install -y cmake make hipcc libamdhip64-dev rocm-device-libs python3-venv
          python3 -m venv /opt/wavepool
          /opt/wavepool/bin/pip install "$PACKAGE"
          echo /opt/wavepool/bin >> "$GITHUB_PATH"
      - name: Build
        run: |
          cmake -B build -DCMAKE_CXX_COMPILER=hipcc
          cmake --build build
      - name: Test
        run: wavepool exec -- ctest --test-dir build --output-on-failure
