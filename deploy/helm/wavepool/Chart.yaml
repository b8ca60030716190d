apiVersion: v2
name: wavepool
description: Emulated AMD GPUs on the network
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
