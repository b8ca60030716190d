#!/bin/sh
# VS Code starts only adapters that are files of their extension.
exec wavepool dap
