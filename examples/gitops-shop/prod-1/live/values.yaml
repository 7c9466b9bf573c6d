replicas: 4
ingress:
  host: shop.example.com
