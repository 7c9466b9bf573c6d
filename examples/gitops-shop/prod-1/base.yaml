team: storefront
settings:
  LOG_LEVEL: info
