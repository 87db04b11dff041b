# The official image with a model inside. The build context is the export folder:
#   docker build --file serving/tf_serving/Dockerfile \
#       --build-context config=serving/tf_serving --tag glt-serving runs/export
FROM tensorflow/serving:2.20.0
COPY . /models/glt
COPY --from=config models.config /config/
# The image's entry point adds these to --port=8500 --rest_api_port=8501.
# Batching stays off: with it, one caller's odd request fails or pads the others'.
CMD ["--model_config_file=/config/models.config"]
