# vizdask, with EGL for NVIDIA GPUs and for Mesa.
#
#   docker build --tag vizdask .
#   apptainer build vizdask.sif docker-daemon://vizdask:latest
#
# PyAV's wheel holds the x264 encoder, which is licensed under the GPL. Whoever passes the image
# on must meet its terms.
FROM debian:12-slim

RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      python3 python3-venv libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0 \
 && rm -rf /var/lib/apt/lists/*

# The runtime brings NVIDIA's libraries from the host, but Apptainer before 1.4 not this file.
RUN echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}}' \
      > /usr/share/glvnd/egl_vendor.d/10_nvidia.json
ENV NVIDIA_DRIVER_CAPABILITIES=graphics,utility,compute

COPY pyproject.toml README.md /tmp/source/
COPY cluster_profiles /tmp/source/cluster_profiles
COPY vizdask /tmp/source/vizdask
RUN python3 -m venv /opt/vizdask \
 && /opt/vizdask/bin/pip install --no-cache-dir /tmp/source \
 && rm -rf /tmp/source
ENV PATH=/opt/vizdask/bin:$PATH

RUN useradd --create-home vizdask
USER vizdask
WORKDIR /home/vizdask
CMD ["vizdask", "--help"]
