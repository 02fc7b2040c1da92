kind: storlet
name: blur_faces
file: blur_faces.py
limits:
  time: 5m
  memory: 1GB
