deploy:
  target: k8s-rollout
  chart:
    path: chart
