metadata:
  name: session
spec:
  job: null
