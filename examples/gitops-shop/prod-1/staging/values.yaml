replicas: 1
ingress:
  host: shop.staging.example.com
settings:
  LOG_LEVEL: debug
