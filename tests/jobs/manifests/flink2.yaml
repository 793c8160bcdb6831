spec:
  image: registry.example.com/counter-flink2:v1
  flinkVersion: v2_2
