"""The wire protocol: stubs that `make proto` generates from proto/wavepool/v1, and `wire`."""
