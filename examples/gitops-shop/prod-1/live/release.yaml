release:
  image:
    repository: registry.example.com/shop
    tag: 2.7.1
