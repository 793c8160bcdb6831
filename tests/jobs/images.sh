# shellcheck shell=bash
# Builds the rig's images: folders that a container sees as /opt/flink. Source it at the repository's root.

readonly FLINK1_VERSION=1.20.4 FLINK2_VERSION=2.2.1

# Prints the folder of a Flink distribution, which Apache publishes on PyPI in two parts.
flink_distribution() {
  local version=$1 cache=${XDG_CACHE_HOME:-$HOME/.cache}/bluegreen-jobs scratch archive
  if [[ ! -d $cache/$version ]]; then
    mkdir -p "$cache"
    scratch=$(mktemp -d "$cache/partial.XXXXXX")
    # Only the scripts and jars are used, so the wheel need not suit this machine's Python.
    python3 -m pip download --quiet --no-deps --dest "$scratch" --only-binary :all: --python-version 3.11 \
      "apache-flink==$version" >&2
    python3 -m pip download --quiet --no-deps --dest "$scratch" "apache-flink-libraries==$version" >&2
    mkdir "$scratch/pyflink" "$scratch/flink"
    for archive in "$scratch"/apache*; do
      case $archive in
      *.whl) python3 -m zipfile --extract "$archive" "$scratch" ;;
      *) tar --extract --file "$archive" --directory "$scratch/pyflink" --strip-components 2 --wildcards '*/deps/*' ;;
      esac
    done
    mkdir "$scratch"/flink/{lib,opt}
    mv "$scratch"/pyflink/lib/flink-{table,cep,connector-files}* "$scratch/flink/opt"
    mv "$scratch"/pyflink/lib/{flink-dist,log4j}* "$scratch/flink/lib"
    mv "$scratch"/pyflink/{bin,conf} "$scratch/flink"
    chmod +x "$scratch"/flink/bin/*
    mv --no-target-directory "$scratch/flink" "$cache/$version"
    rm -r "$scratch"
  fi
  echo "$cache/$version"
}

# Adds the mount points that a read-only image must have, and a JVM that starts quickly on few cores.
finish_image() {
  local image=$1
  mkdir -p "$image"/{artifacts,conf,log,pod-template,java/bin}
  cat >"$image/java/bin/java" <<SH
#!/bin/sh
exec '$(realpath "$(command -v java)")' -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:-PrintWarnings \\
  -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote \\
  -Dsun.net.inetaddr.ttl=1 -Dsun.net.inetaddr.negative.ttl=1 "\$@"
SH
  chmod +x "$image/java/bin/java"
}

# Adds the libraries that a profile of the Maven project names.
add_libraries() {
  local folder=$1 profile=$2
  mvn --batch-mode --quiet --file tests/jobs/java/pom.xml --activate-profiles "$profile" \
    ${MAVEN_REPOSITORY:+"-Dmaven.repo.local=$MAVEN_REPOSITORY"} \
    dependency:copy-dependencies -DincludeScope=runtime "-DoutputDirectory=$PWD/$folder"
}

add_job() {
  local image=$1 job=$2
  javac -proc:none --release 17 -classpath "$image/lib/*" -d "$image/classes" "tests/jobs/java/$job"/*.java
  jar --create --file "$image/usrlib/$job.jar" --main-class "$job.${job^}" -C "$image/classes" .
  rm -r "$image/classes"
}

# It holds the orders job too, so that one patch takes either job to Flink 2.
build_counter_image() {
  local image=$1 version=$2 distribution
  distribution=$(flink_distribution "$version")
  mkdir -p "$image"/{plugins,usrlib}
  cp -R "$distribution"/{bin,conf,lib} "$image"
  add_libraries "$image/lib" "flink${version%%.*}"
  add_job "$image" counter
  add_job "$image" orders
  finish_image "$image"
}

# add_shapes_jar IMAGE NAME EDIT: the compiled job, with the classes that a sed script makes of Model.java.
add_shapes_jar() {
  local image=$1 name=$2 edit=$3 classes=$1/variant
  cp -R "$image/classes" "$classes"
  rm "$classes"/shapes/Model*
  sed "$edit" tests/jobs/java/shapes/Model.java >"$image/Model.java"
  javac -J-XX:TieredStopAtLevel=1 -proc:none --release 17 -d "$classes" "$image/Model.java"
  jar --create --file "$image/jobs/$name.jar" --main-class shapes.Shapes -C "$classes" .
  rm -r "$classes" "$image/Model.java"
}

# Its jars are not in usrlib, where each would be on the class path of the others.
build_shapes_image() {
  local image=$1 version=$2 distribution
  distribution=$(flink_distribution "$version")
  mkdir -p "$image"/{jobs,plugins}
  cp -R "$distribution"/{bin,conf,lib} "$image"
  cp "$distribution"/opt/* "$image/lib"
  add_libraries "$image/lib" "avro${version%%.*}"
  add_libraries "$image/plugins/s3" "s3-flink${version%%.*}"
  javac -proc:none --release 17 -classpath "$image/lib/*" -d "$image/classes" tests/jobs/java/shapes/*.java
  add_shapes_jar "$image" shapes ''
  add_shapes_jar "$image" class-renamed 's/Order/Purchase/; s/Note/Remark/'
  add_shapes_jar "$image" field-type 's/long amount = 1/String amount = "1"/; s/String text = "note"/double text = 1/'
  add_shapes_jar "$image" field-added 's/long amount = 1;/& public String currency;/'
  add_shapes_jar "$image" no-helper 's/class Helper/class Gone/'
  rm -r "$image/classes"
  finish_image "$image"
}

build_kafka_image() {
  local image=$1
  add_libraries "$image/lib" kafka
  javac -proc:none --release 17 -classpath "$image/lib/*" -d "$image/classes" tests/jobs/java/broker/*.java
  cp tests/jobs/java/broker/broker.properties "$image"
  finish_image "$image"
}

# The operator tier's Maven project already gathers the operator's jars and CRDs.
build_operator_image() {
  local image=$1 host=target/operator/$OPERATOR_VERSION jars
  mvn --batch-mode --quiet --file tests/operator/host/pom.xml "-Doperator.version=$OPERATOR_VERSION" \
    ${MAVEN_REPOSITORY:+"-Dmaven.repo.local=$MAVEN_REPOSITORY"} compile
  mkdir -p "$image"/{classes,lib}
  cp -R "$host/classes/org" "$image/classes"
  cp -R "$host/api/META-INF/fabric8" "$image/crds"
  # The generator gives the parent an invalid scale subresource.
  sed -i '/^      scale:$/,/specReplicasPath/d' "$image"/crds/flinkbluegreendeployments*
  IFS=: read -ra jars <<<"$(<"$host/classpath")"
  cp "${jars[@]}" "$image/lib"
  # The order matters: the operator replaces some of Flink's classes.
  echo "-classpath classes$(printf ':lib/%s' "${jars[@]##*/}")" >"$image/classpath"
  javac -proc:none --release 17 -classpath "$image/classes:$(<"$host/classpath")" -d "$image/classes" \
    tests/jobs/java/operator/*.java
  finish_image "$image"
}

# Sets RIG_IMAGES. The folder is named for its sources, so a rig that is up never has its images changed.
build_images() {
  local sources partial
  sources=$(cat tests/jobs/images.sh tests/jobs/java/{pom.xml,*/*} tests/operator/host/pom.xml <(command -v java) | cksum)
  export RIG_IMAGES=$PWD/target/jobs/images-$OPERATOR_VERSION-${sources%% *}
  [[ -d $RIG_IMAGES ]] && return
  mkdir -p target/jobs
  partial=$(mktemp -d target/jobs/partial.XXXXXX)
  build_counter_image "$partial/counter-flink1" "$FLINK1_VERSION"
  build_counter_image "$partial/counter-flink2" "$FLINK2_VERSION"
  build_shapes_image "$partial/shapes-flink1" "$FLINK1_VERSION"
  build_shapes_image "$partial/shapes-flink2" "$FLINK2_VERSION"
  build_kafka_image "$partial/kafka"
  build_operator_image "$partial/flink-kubernetes-operator"
  cp -R "$partial/counter-flink1/usrlib" "$partial/flink-kubernetes-operator"
  mv --no-target-directory "$partial" "$RIG_IMAGES"
}
