"""One Kubernetes node whose containers are local processes: it stands in for the kubelet, kube-proxy and DNS."""
