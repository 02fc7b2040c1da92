/** The bundler takes these; they export nothing. */
declare module "*.css";
