ingress:
  host: shop.canary.example.com
