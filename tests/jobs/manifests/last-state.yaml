spec:
  flinkConfiguration:
    high-availability.type: kubernetes
    high-availability.storageDir: file:///mnt/data/ha
  job:
    upgradeMode: last-state
