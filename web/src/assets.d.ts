// What web/build.mjs adds to the language.

/** A style sheet's text. */
declare module '*.css' {
  const text: string;
  export default text;
}

/** The address of a file in examples/models, relative to the page. */
declare module 'sample:*' {
  const address: string;
  export default address;
}

/** The address of a file, which is copied into the site. */
declare module 'asset:*' {
  const address: string;
  export default address;
}

/** Whether this is the build for `file://`, which has no other file to load. */
declare const SINGLE_FILE: boolean;

/** Tells this build's pb2onnx.tgz from any other. */
declare const PACKAGE_DIGEST: string;
