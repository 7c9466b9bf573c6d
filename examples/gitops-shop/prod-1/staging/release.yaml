release:
  image:
    repository: registry.example.com/shop
    tag: 2.8.0
