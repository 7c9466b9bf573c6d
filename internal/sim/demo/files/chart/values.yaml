replicas: 3
tag: ""
