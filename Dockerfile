# Serves the shipped model. See docs/serving.md.
#
#   docker build -t cadan . && docker run --rm -p 127.0.0.1:8501:8501 cadan

FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt /source \
    && useradd --create-home --uid 10001 cadan

USER 10001
WORKDIR /home/cadan
EXPOSE 8501

HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1', 8501); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]

# What follows the image's name in `docker run` is added to these flags.
ENTRYPOINT ["cadan", "serve", "--host", "0.0.0.0"]
