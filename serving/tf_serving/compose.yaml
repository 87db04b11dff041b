# The official image on a mounted export folder, so that it picks up new versions:
#   EXPORT_DIR="$PWD/runs/export" docker compose --file serving/tf_serving/compose.yaml up
services:
  glt:
    image: tensorflow/serving:2.20.0
    # Batching stays off: with it, one caller's odd request fails or pads the others'.
    command:
      - --model_config_file=/config/models.config
    ports:
      - "127.0.0.1:8500:8500"
      - "127.0.0.1:8501:8501"
    volumes:
      - "${EXPORT_DIR:?set EXPORT_DIR to the absolute path of the export folder}:/models/glt:ro"
      - .:/config:ro
    restart: unless-stopped
