release:
  image:
    repository: registry.example.com/shop
    tag: latest
